/** Accesses and misses by data, and the lines that make them. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { NONE } from "../data/collections";
import { at } from "../data/count";
import { listData, listUses, sumUses, type Datum, type Use } from "../data/memory";
import { defineMetric, type Metric } from "../data/metric";
import { baseName, UNKNOWN } from "../data/profile";
import { visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { costColumns, countColumn, textColumn } from "../widgets/columns";
import { Segments } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import type { Column } from "../widgets/table-props";
import { lineTable } from "./rows";

const COLUMNS = ["L1 misses = D1mr + D1mw", "LL misses = DLmr + DLmw", "Accesses = Dr + Dw"];

function dataColumns(page: Page, metrics: readonly Metric[], narrow: boolean): Column<Use>[] {
  return metrics.flatMap((metric, index): Column<Use>[] => {
    const costOf = ({ costs }: Use): Use["costs"][number] => at(costs, index);
    const column = countColumn(metric.name, costOf, page.figures.total(metric));
    if (index > 0) return narrow ? [] : [column];
    const bars = costColumns({ ...page, metric, second: undefined }, metric.name, costOf);
    return bars.map((bar) => ({ ...bar, saved: undefined }));
  });
}

function Home({ datum: { place, kind, offset, bytes } }: { datum: Datum }): VNode | null {
  const { profile, href } = usePage();
  const path = profile.filePath(place.file);
  if (kind === "field") return bytes === 0 ? null : <span class="faint">at byte {offset}</span>;
  if (path === UNKNOWN) return null;
  const text = visible(baseName(path)) + (place.line > 0 ? `:${place.line}` : "");
  if (place.id === NONE) return <span title={visible(path)}>{text}</span>;
  return (
    <a
      class="source-link"
      href={href({ ...selecting(place.id), file: place.file, line: place.line, view: "source" })}
      title={visible(path)}
      tabIndex={-1}
      onClick={(event) => event.stopPropagation()}
    >
      {text}
    </a>
  );
}

function datumColumns({ profile }: Page, title: string): Column<Use>[] {
  return [
    {
      ...textColumn(title, [100, 3], ({ datum }: Use) => datum.name),
      render: ({ datum: { name, kind } }) => (
        <span title={visible(name)}>{visible(kind === "mapping" ? baseName(name) : name)}</span>
      ),
    },
    countColumn("Bytes", ({ datum }) => datum.bytes || undefined),
    {
      title: "Where",
      width: [104, 1.5],
      value: ({ datum: { place, kind, offset } }) =>
        kind === "field" ? offset : `${profile.filePath(place.file)}:${place.line}`,
      render: ({ datum }) => <Home datum={datum} />,
    },
  ];
}

export function DataTables(): VNode {
  const page = usePage();
  const { profile, figures, metrics: known, state, selected, label, go, adjust } = page;
  const metrics = useMemo(
    () =>
      COLUMNS.map((definition) => defineMetric(definition, known)).filter(
        (metric): metric is Metric => typeof metric !== "string",
      ),
    [known],
  );
  const data = useMemo(() => listData(profile), [profile]);
  const all = useMemo(() => listUses(figures, data, metrics), [figures, data, metrics]);
  const only = state.users === "selected" ? selected?.id : undefined;
  const uses = useMemo(
    () => (only === undefined ? all : all.filter(({ id }) => id === only)),
    [all, only],
  );
  const wholes = useMemo(
    () =>
      sumUses(uses, ({ datum }) => datum.owner).map((use) => ({
        ...use,
        datum: data.get(use.datum.owner) ?? use.datum,
      })),
    [uses, data],
  );
  const asked = data.get(state.datum);
  const isListed = wholes.some(({ datum }) => datum.id === asked?.owner);
  const chosen = isListed ? asked : wholes[0]?.datum;
  const [fields, lines] = useMemo(() => {
    const own = uses.filter(({ datum }) => datum.owner === chosen?.owner);
    const ofChosen = own.filter(({ datum }) => [datum.id, datum.owner].includes(chosen?.id ?? 0));
    return [
      sumUses(own, ({ datum }) => datum.id).filter(({ datum }) => datum.kind === "field"),
      sumUses(ofChosen, ({ id, file, line }) => `${id} ${file} ${line}`),
    ];
  }, [uses, chosen]);
  const { columns: lineColumns, ...following } = lineTable(page, lines);
  const onPick = ({ datum }: Use, byKey: boolean): void =>
    (byKey ? adjust : go)({ datum: datum.id });
  const sortBy = metrics[0]?.name;
  return (
    <div class="pair">
      <DataTable<Use>
        title="Data"
        class="data"
        actions={
          <Segments
            label="Accessed by"
            value={state.users}
            options={[
              ["all", "All code"],
              ["selected", `Only ${label(selected?.id ?? NONE).slice(0, 40)}`],
            ]}
            onChange={(users) => go({ users })}
          />
        }
        rows={wholes}
        columns={[
          ...dataColumns(page, metrics, false),
          textColumn("Kind", 72, ({ datum }) => datum.kind),
          ...datumColumns(page, "Data"),
        ]}
        empty="This function accessed no data."
        isSelected={({ datum }) => datum.id === chosen?.owner}
        {...{ onPick, sortBy }}
      />
      <div class="stack details">
        {fields.length > 0 && (
          <DataTable<Use>
            title="Fields"
            heading={<h2>Fields of {visible(data.get(chosen?.owner ?? NONE)?.type ?? "")}</h2>}
            rows={fields}
            columns={[...dataColumns(page, metrics, true), ...datumColumns(page, "Field")]}
            empty=""
            isSelected={({ datum }) => datum.id === chosen?.id}
            {...{ onPick, sortBy }}
          />
        )}
        <DataTable<Use>
          title="Accessed from"
          heading={<h2>Code that accesses {visible(chosen?.name ?? "")}</h2>}
          rows={lines}
          columns={[...dataColumns(page, metrics, true), ...lineColumns]}
          empty="There is none."
          {...following}
          sortBy={sortBy}
        />
      </div>
    </div>
  );
}
