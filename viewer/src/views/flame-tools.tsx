/** Focus, merge, collapse and drop: the buttons that change a flame graph, and those that undo it. */
import type { VNode } from "preact";
import { NONE } from "../data/collections";
import { usePage } from "../state/page";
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

/** The changes in force, each of which a click takes back. */
export function UndoButtons(): VNode | null {
  const { state, profile, label, go } = usePage();
  const chip = (name: string, id: number, undo: Change): VNode | undefined =>
    profile.items[id] && (
      <Button
        icon="close"
        title={`Undo: ${name} ${label(id)}`}
        pressed
        onClick={() => go({ ...undo, zoom: [] })}
      >
        <span>
          {name}: {label(id)}
        </span>
      </Button>
    );
  const chips = [
    chip("Focus", state.focus, { focus: NONE }),
    ...EDITS.flatMap(({ key, name }) =>
      state[key].map((id) =>
        chip(name, Number(id), { [key]: state[key].filter((other) => other !== id) }),
      ),
    ),
  ];
  return chips.some(Boolean) ? <div class="tools">{chips}</div> : null;
}
