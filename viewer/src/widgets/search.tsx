import type { VNode } from "preact";
import { usePage } from "../state/page";
import { Icon } from "./controls";

/** Edits the query that all views share. Enter or Down moves on to what was found. */
export function Search(): VNode {
  const { state, adjust } = usePage();
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search functions"
        placeholder="Search: text or regex"
        spellcheck={false}
        value={state.query}
        onInput={({ currentTarget }) => adjust({ query: currentTarget.value })}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Escape") currentTarget.blur();
          if (key !== "Enter" && key !== "ArrowDown") return;
          currentTarget.closest(".panel")?.querySelector<HTMLElement>("[tabindex='0']")?.focus();
        }}
      />
    </label>
  );
}
