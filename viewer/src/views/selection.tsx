/** What is said of one function: in the bar under the views, and in tips. */
import type { ComponentChildren, VNode } from "preact";
import { NONE } from "../data/collections";
import { at, type Count } from "../data/count";
import { baseName, UNKNOWN, type Item } from "../data/profile";
import { formatCount, formatShare, plural, visible } from "../layout/text";
import { usePage } from "../state/page";
import { EstimateBadge, FunctionName } from "../widgets/columns";
import { listCauses } from "../widgets/why";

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
  children,
}: {
  name: string;
  cost: Count;
  children?: ComponentChildren;
}): VNode {
  const { total, figures, metric } = usePage();
  const percent = formatShare(figures.percent(cost, total, metric));
  return (
    <Fact name={name}>
      {formatCount(cost)} <span class="faint">{percent}</span>
      {children}
    </Fact>
  );
}

export function InclusiveFact({ name, id }: { name: string; id: number }): VNode {
  const { figures, metric } = usePage();
  return (
    <CostFact name={name} cost={at(figures.inclusive(metric), id)}>
      {at(figures.estimates(), id) !== 0 && (
        <>
          {" "}
          <EstimateBadge />
        </>
      )}
    </CostFact>
  );
}

export function ItemFacts({ id }: { id: number }): VNode {
  const page = usePage();
  const { profile, figures, metric } = page;
  const { hasCalls } = profile.run();
  const [why] = listCauses(page, (cause) => at(figures.self(cause), id));
  const calls = at(figures.calls(), id);
  const sign = at(figures.countEstimates(), id) === 0 ? "" : "≈";
  return (
    <>
      <CostFact name="Self" cost={at(figures.self(metric), id)} />
      {why !== undefined && <Fact name="Why">{why}</Fact>}
      {hasCalls && <InclusiveFact name="Inclusive" id={id} />}
      {calls !== 0 && <Fact name="Calls">{sign + formatCount(calls)}</Fact>}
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
