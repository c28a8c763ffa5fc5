/** Graphs are laid out small, to answer at once, and grow on request. */
import type { VNode } from "preact";
import { usePage, type Page } from "../state/page";
import { Button } from "../widgets/controls";

const MOST_ROOM = 8;

/** How many times its usual size a graph may have. */
export function roomOf({ state }: Page): number {
  return Math.max(1, Math.min(MOST_ROOM, Math.round(state.room)));
}

export function Crowded({ children }: { children: string }): VNode {
  const page = usePage();
  return (
    <div class="buttons">
      <span class="hint faint">{children}</span>
      <Button
        disabled={roomOf(page) === MOST_ROOM}
        onClick={() => page.go({ room: 2 * roomOf(page) })}
      >
        Show more
      </Button>
    </div>
  );
}
