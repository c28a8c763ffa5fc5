/** What is said of one function: in the bar under the views, and in tips. */
import type { ComponentChildren, VNode } from "preact";
import { NONE } from "../data/collections";
import { at, type Count } from "../data/count";
import { baseName, UNKNOWN, type Item } from "../data/profile";
import { formatCount, formatPercent, plural, visible } from "../layout/text";
import { usePage } from "../state/page";
import { FunctionName } from "../widgets/columns";

const LONGEST_TIP_NAME = 400;

function whereIs({ file, object, members }: Item): string {
  if (members.length > 0) return `${plural(members.length, "function")} that call each other`;
  const known = [file, object].filter((path) => path !== UNKNOWN);
  return visible(known.map(baseName).join(" · "));
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode {
  return (
    <div class="fact">
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function CostFact({
  name,
  cost,
  whole,
}: {
  name: string;
  cost: Count;
  whole?: Count;
}): VNode {
  const { total, figures, metric } = usePage();
  const percent = formatPercent(figures.bounded(cost, whole ?? total, metric), whole ?? total);
  return (
    <Fact name={name}>
      {formatCount(cost)} <span class="faint">{percent}</span>
    </Fact>
  );
}

export function ItemFacts({ id }: { id: number }): VNode {
  const { profile, figures, metric } = usePage();
  const { hasCalls, hasCallCounts } = profile.run();
  return (
    <>
      <CostFact name="Self" cost={at(figures.self(metric), id)} />
      {hasCalls && <CostFact name="Inclusive" cost={at(figures.inclusive(metric), id)} />}
      {hasCallCounts && !profile.item(id).inlined && (
        <Fact name="Calls">{formatCount(at(figures.calls(), id))}</Fact>
      )}
    </>
  );
}

export function ItemTip({ id, children }: { id: number; children: ComponentChildren }): VNode {
  const item = usePage().profile.items[id];
  return (
    <>
      <strong>
        {item === undefined ? "The whole run" : visible(item.name.slice(0, LONGEST_TIP_NAME))}
        {item?.inlined === true && <span class="badge">inlined</span>}
      </strong>
      {item && <p class="faint">{whereIs(item)}</p>}
      <dl>{children}</dl>
    </>
  );
}

export function SelectionBar(): VNode {
  const { selected, figures } = usePage();
  if (selected === undefined) return <footer class="selection" />;
  return (
    <footer class="selection" aria-label="Selection">
      <FunctionName id={selected.id} />
      <span class="where faint" title={visible(`${selected.file} · ${selected.object}`)}>
        {whereIs(selected)}
      </span>
      <dl>
        {figures.showsCycles && selected.cycle !== NONE && (
          <Fact name="In">
            <FunctionName id={selected.cycle} />
          </Fact>
        )}
        <ItemFacts id={selected.id} />
      </dl>
    </footer>
  );
}
