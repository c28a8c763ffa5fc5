/** Who allocates memory, and which data misses the cache. */
import type { VNode } from "preact";
import type { Profile } from "../data/profile";
import { usePage } from "../state/page";
import { Empty, Panel } from "../widgets/controls";
import { DataTables } from "./memory-data";
import { LiveBytes, PeakHolders } from "./memory-heap";

const hasHeap = (profile: Profile): boolean =>
  profile.columns.texts("events/name").includes("PeakBytes");
const hasData = (profile: Profile): boolean => profile.table("data").indices("datum").length > 0;

export function hasMemory(profile: Profile): boolean {
  return hasHeap(profile) || hasData(profile);
}

export function MemoryView(): VNode {
  const { profile } = usePage();
  return (
    <div class="stack">
      {hasHeap(profile) && (
        <div class="pair heap">
          <LiveBytes />
          <PeakHolders />
        </div>
      )}
      {hasData(profile) && <DataTables />}
      {!hasMemory(profile) && (
        <Panel title="Memory">
          <Empty>Record with --heap or --data to see who allocates, and which data misses.</Empty>
        </Panel>
      )}
    </div>
  );
}
