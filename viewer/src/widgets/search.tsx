import type { VNode } from "preact";
import { usePage } from "../state/page";
import { Icon } from "./controls";

/** Edits the query that all views share. Enter or Down moves on to what was found; Esc ends it. */
export function Search(): VNode {
  const { state, go, adjust } = usePage();
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search functions"
        placeholder="Search: text or regex"
        spellcheck={false}
        value={state.query}
        onInput={({ currentTarget: { value } }) => (value === "" ? go : adjust)({ query: value })}
        onKeyDown={(event) => {
          const { key, currentTarget } = event;
          if (!["Enter", "ArrowDown", "Escape"].includes(key)) return;
          event.preventDefault();
          if (key === "Escape") go({ query: "" });
          currentTarget.closest(".panel")?.querySelector<HTMLElement>("[tabindex='0']")?.focus();
        }}
      />
    </label>
  );
}
