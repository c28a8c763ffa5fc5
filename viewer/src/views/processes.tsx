/** The programs of a profile that holds several. Choosing one shows only its parts, in every view. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { at } from "../data/count";
import { groupsOf } from "../data/groups";
import type { Profile } from "../data/profile";
import { visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import type { Change } from "../state/state";
import { costColumns } from "../widgets/columns";
import { Notice, Select } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import { groupColumn } from "./rows";

export function hasProcesses(profile: Profile): boolean {
  return profile.table("all/groups.process").indices("id").length > 1;
}

/** Changes nothing for a program that has no parts of its own; "" shows all. */
export function showingProgram(profile: Profile, name: string): Change {
  const parts = profile.parts();
  if (name === "") return { hidden: [] };
  if (!parts.some(({ program }) => program === name)) return {};
  return { hidden: parts.flatMap(({ program }, part) => (program === name ? [] : String(part))) };
}

/** The one program whose parts are shown, or "". */
function shownProgram({ profile, parts }: Page): string {
  const [name = "", ...others] = new Set(parts.map((part) => profile.parts()[part]?.program));
  return others.length === 0 ? name : "";
}

export function ProcessSelect(): VNode | null {
  const page = usePage();
  const { profile, go } = page;
  if (!hasProcesses(profile)) return null;
  const names = [...new Set(profile.parts().map(({ program }) => program))].filter(Boolean).sort();
  return (
    <Select
      label="Process"
      value={shownProgram(page)}
      options={[["", "All"], ...names.map((name) => [name, visible(name)] as const)]}
      onChange={(name) => go(showingProgram(profile, name))}
    />
  );
}

export function ProcessTable({ narrow }: { narrow: boolean }): VNode {
  const page = usePage();
  const { profile, whole, go, adjust } = page;
  const groups = useMemo(() => groupsOf(whole, "process"), [whole]);
  const isShown = (group: number): boolean => groups.name(group) === shownProgram(page);
  return (
    <DataTable<number>
      title="Groups"
      sortName="Processes"
      class="groups"
      notice={
        profile.parts().some(({ program }) => program === "") && (
          <Notice>
            Only the costliest programs can be shown alone. For another, write the page with
            --process=NAME.
          </Notice>
        )
      }
      rows={groups.ids}
      columns={[
        ...costColumns(page, "Self", (group: number, metric) => at(groups.self(metric), group), {
          narrow,
          total: (metric) => whole.total(metric),
        }),
        groupColumn(page, "process", groups),
      ]}
      sortBy="Self"
      empty="There are none."
      isSelected={isShown}
      onPick={(group, byKey) =>
        (byKey ? adjust : go)(
          showingProgram(profile, !byKey && isShown(group) ? "" : groups.name(group)),
        )
      }
    />
  );
}
