/** Focus, merge, collapse and drop: the buttons that change a flame graph, and those that undo it. */
import type { VNode } from "preact";
import { NONE } from "../data/collections";
import { usePage, type Page } from "../state/page";
import type { Change } from "../state/state";
import { Button } from "../widgets/controls";

const EDITS = [
  {
    key: "merge",
    name: "Merge",
    title: "Hide the selected function, and give its own cost to its callers",
  },
  { key: "collapse", name: "Collapse", title: "Hide everything that the selected function calls" },
  { key: "drop", name: "Drop", title: "Leave out every stack that holds the selected function" },
] as const;

export function EditButtons(): VNode {
  const { state, selected, go } = usePage();
  const added = selected ? [String(selected.id)] : [];
  return (
    <div class="buttons">
      <Button
        title="Show only the selected function, summed over all its stacks"
        onClick={() => go({ focus: selected?.id ?? NONE, zoom: [] })}
      >
        Focus
      </Button>
      {EDITS.map(({ key, name, title }) => (
        <Button
          key={key}
          title={title}
          disabled={selected?.members.length !== 0}
          onClick={() => go({ [key]: [...new Set([...state[key], ...added])], zoom: [] })}
        >
          {name}
        </Button>
      ))}
    </div>
  );
}

/** The changes in force, each with the way to take it back. */
export function editsInForce({ state, profile, label }: Page): { text: string; undo: Change }[] {
  const edits = [
    { name: "Focus", id: state.focus, undo: { focus: NONE } },
    ...EDITS.flatMap(({ key, name }) =>
      state[key].map((id) => ({
        name,
        id: Number(id),
        undo: { [key]: state[key].filter((other) => other !== id) },
      })),
    ),
  ];
  return edits.flatMap(({ name, id, undo }) =>
    profile.items[id] ? { text: `${name} ${label(id)}`, undo } : [],
  );
}

export function UndoButtons(): VNode | null {
  const page = usePage();
  const chips = editsInForce(page).map(({ text, undo }) => (
    <Button
      key={text}
      icon="close"
      title={`Undo: ${text}`}
      pressed
      onClick={() => page.go({ ...undo, zoom: [] })}
    >
      <span>{text}</span>
    </Button>
  ));
  return chips.length > 0 ? <div class="tools">{chips}</div> : null;
}
