/** The tiles at the top of the overview. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest } from "../data/collections";
import { at, magnitude, subtract, sumRows } from "../data/count";
import { groupsOf } from "../data/groups";
import { noiseTest, widestMargin } from "../data/margin";
import { objectTitle } from "../data/profile";
import { formatCompact, formatCount, formatPercent, visible, withSign } from "../layout/text";
import { usePage } from "../state/page";
import { changeClass } from "../widgets/columns";

const LEGEND_ENTRIES = 12;

function Tile(props: {
  name: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="tile" role="group" aria-label={props.name}>
      <span class="faint">{props.name}</span>
      <strong>{props.value}</strong>
      <span class="faint">{props.children}</span>
    </div>
  );
}

/** Self cost by object, which is also the key to the colours. */
function Legend(): VNode {
  const { figures, metric, palette, total, href } = usePage();
  const groups = useMemo(() => groupsOf(figures, palette.grouping), [figures, palette]);
  const self = groups.self(metric);
  const sizeOf = (group: number): number => magnitude(at(self, group));
  const ranked = heaviest(groups.ids, LEGEND_ENTRIES, sizeOf).filter((group) => sizeOf(group) > 0);
  const others = groups.ids.reduce(
    (sum, group) => sum + (ranked.includes(group) ? 0 : sizeOf(group)),
    0,
  );
  const describe = (group: number): string => formatPercent(at(self, group), total);
  const link = (group: number): { href: string; title: string } => ({
    href: href({ view: "functions", group: palette.grouping, within: group }),
    title: `${visible(groups.name(group))}: ${describe(group)}`,
  });
  return (
    <div class="tile legend">
      <span class="faint">By {palette.grouping}</span>
      <div class="shares">
        {ranked.map((group) => (
          <a
            key={group}
            {...link(group)}
            tabIndex={-1}
            style={{ flexGrow: sizeOf(group), background: palette.groupMark(group) }}
          />
        ))}
        {others > 0 && (
          <span title="Others" style={{ flexGrow: others, background: palette.line }} />
        )}
      </div>
      <div class="keys">
        {ranked.map((group) => (
          <a key={group} {...link(group)}>
            <i class="dot" style={{ background: palette.groupMark(group) }} />
            {visible(objectTitle(groups.name(group)))}
            <span class="faint">{describe(group)}</span>
          </a>
        ))}
      </div>
    </div>
  );
}

export function Totals(): VNode {
  const { profile, figures, base, metric, total, href } = usePage();
  const functions = figures.functions();
  const calls = useMemo(() => sumRows(figures.calls(), functions), [figures, functions]);
  const change = base && subtract(total, base.total(metric));
  const isNoise =
    base && noiseTest(base, figures, metric)?.(base.total(metric), total, change ?? 0);
  return (
    <div class="tiles">
      <Tile name={visible(metric.description || metric.name)} value={formatCompact(total)}>
        {formatCount(total)} {visible(metric.name)}
      </Tile>
      {change !== undefined && (
        <Tile
          name={`Change ${withSign(change, formatPercent(change, subtract(total, change)))}`}
          value={
            <span class={changeClass(isNoise === true ? 0 : change)}>
              {withSign(change, formatCompact(change))}
            </span>
          }
        >
          <a href={href({ view: "diff" })}>
            {isNoise === true ? "Within the noise" : "See what changed"}
          </a>
        </Tile>
      )}
      {change === undefined && profile.run().hasBase && (
        <Tile name="Change" value="–">
          <a href={href({ view: "diff" })}>Not recorded in the base</a>
        </Tile>
      )}
      <Tile name="Functions" value={formatCount(functions.length)}>
        {profile.run().hasCallCounts && `${formatCompact(calls)} calls`}
      </Tile>
      {figures.samples(metric) > 0 && (
        <Tile name="Sampling error" value={`±${widestMargin(figures.samples(metric)).toFixed(1)}`}>
          points at most, 95% sure
        </Tile>
      )}
      <Legend />
    </div>
  );
}
