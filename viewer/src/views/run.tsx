/** How the profile was made, its parts, and the files that the page quotes. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { range } from "../data/collections";
import { at, type Count } from "../data/count";
import type { Metric } from "../data/metric";
import { visible } from "../layout/text";
import { usePage } from "../state/page";
import { costColumns, textColumn } from "../widgets/columns";
import { Button, Panel } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import { LEFT_OUT } from "./listing";
import { Fact } from "./selection";
import { Warnings } from "./warnings";

function Parts(): VNode {
  const page = usePage();
  const { profile, go } = page;
  const parts = profile.parts();
  const rows = useMemo(() => range(0, parts.length), [parts]);
  const isShown = (part: number): boolean => page.parts.length === 0 || page.parts.includes(part);
  const show = (wanted: (part: number) => boolean): void => {
    if (rows.some(wanted)) go({ hidden: rows.filter((part) => !wanted(part)).map(String) });
  };
  const costOf = (layer: string, metric: Metric): Count =>
    at(profile.table(`${layer}/totals`).costs("cost", metric), 0);
  const whole = (metric: Metric): Count => costOf("all", metric);
  const nameOf = (part: number): string => parts[part]?.name || `part ${part + 1}`;
  return (
    <DataTable<number>
      title="Parts"
      actions={
        <Button disabled={page.parts.length === 0} onClick={() => go({ hidden: [] })}>
          Show all
        </Button>
      }
      rows={rows}
      columns={[
        {
          title: "Shown",
          width: 60,
          render: (part) => (
            <input
              type="checkbox"
              aria-label={`Show ${nameOf(part)}`}
              tabIndex={-1}
              checked={isShown(part)}
              disabled={isShown(part) && page.parts.length === 1}
            />
          ),
        },
        {
          title: "",
          width: 60,
          render: (part) => (
            <span onClick={(event) => event.stopPropagation()}>
              <Button
                title={`Show only ${nameOf(part)}`}
                onClick={() => show((other) => other === part)}
              >
                only
              </Button>
            </span>
          ),
        },
        ...costColumns(page, "Cost", (part: number, metric) => costOf(`part${part}`, metric), {
          total: whole,
        }),
        textColumn("Part", [160, 1.6], nameOf),
        textColumn("Trigger", [120, 1], (part) => parts[part]?.trigger ?? ""),
        textColumn("Command", [120, 1], (part) => parts[part]?.command.slice(0, 1000) ?? ""),
      ]}
      empty=""
      onPick={(part) => show((other) => isShown(other) !== (other === part))}
    />
  );
}

function Embedded(): VNode {
  const { profile } = usePage();
  const rows = useMemo(() => {
    const files = profile.table("sources").indices("file");
    const sources = profile.records("sources", "found_at", "problem").map((source, row) => ({
      ...source,
      kind: "Source",
      path: profile.filePath(files[row] ?? 0),
    }));
    const binaries = profile
      .records("binaries", "path", "found_at", "problem")
      .map((binary) => ({ ...binary, kind: "Machine code" }));
    return [...sources, ...binaries];
  }, [profile]);
  return (
    <DataTable<(typeof rows)[number]>
      title="Embedded files"
      rows={rows}
      columns={[
        textColumn("State", 84, (row) => (row.found_at === "" ? "missing" : "embedded")),
        textColumn("Kind", 104, ({ kind }) => kind),
        textColumn("Path", [200, 1.05], (row) => row.found_at || row.path),
        textColumn("Remark", [200, 1], ({ problem, path }) => problem.replace(`${path} `, "")),
      ]}
      sortBy="State"
      empty={
        profile.run().embedsCode ? "The profile names no source lines or instructions." : LEFT_OUT
      }
    />
  );
}

export function RunView(): VNode {
  const { profile } = usePage();
  const run = profile.run();
  const callData = run.hasStacks
    ? "Whole stacks"
    : run.hasCalls
      ? "Caller and callee pairs, without stacks"
      : "None";
  const facts = [
    { key: "Command", value: run.command },
    { key: "Profile", value: run.path },
    { key: "Only", value: run.onlyParts },
    { key: "Compared with", value: run.basePath },
    { key: "Written by", value: run.creator },
    { key: "Calls", value: callData },
    ...profile.records("notes", "key", "value"),
  ].filter(({ value }) => value.trim() !== "");
  return (
    <div class="stack">
      <Warnings />
      <Panel title="Run" class="run">
        <dl>
          {facts.map(({ key, value }) => (
            <Fact key={key + value} name={visible(key)}>
              {visible(value)}
            </Fact>
          ))}
        </dl>
      </Panel>
      {profile.parts().length > 0 && <Parts />}
      <Embedded />
    </div>
  );
}
