/** The selection's machine code, as a listing or as a control-flow graph. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest, memoized } from "../data/collections";
import { magnitude } from "../data/count";
import { chainOf, hostsOf } from "../data/inlined";
import { instructionsOf, type Place, type Spot } from "../data/listing";
import { baseName, type Item } from "../data/profile";
import { joinCode, type CodeRow, type HostCode } from "../layout/blocks";
import { codeListing, type ListingRow } from "../layout/listing-rows";
import { formatAddress, visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import type { Change } from "../state/state";
import { FunctionName } from "../widgets/columns";
import { Notice, Segments } from "../widgets/controls";
import { classes } from "../widgets/hooks";
import { ControlFlow } from "./control-flow";
import { CycleMembers } from "./cycle";
import { arrowColumns, codeColumn, LEFT_OUT, ListingTable } from "./listing";

/** An inlined function can have thousands of copies; these are the costliest hosts that are shown. */
const MOST_HOSTS = 20;

/** All of a real function's code; or that of an inlined one, with what was inlined into it. */
function codeOf(
  { profile, figures }: Pick<Page, "profile" | "figures">,
  { id, inlined }: Item,
): { code: HostCode[]; hostCount: number } {
  const hosts = inlined ? hostsOf(profile, id) : [id];
  const holds = memoized((frame: number) => chainOf(profile, frame).includes(id));
  const isOwn = ({ spot }: CodeRow): boolean =>
    !inlined || (spot !== undefined && holds(spot.frame));
  const code = hosts.slice(0, MOST_HOSTS).map((host) => ({
    host,
    rows: joinCode(instructionsOf(figures, host), profile.instructions(host)),
    isOwn,
  }));
  return { code: code.filter(({ rows }) => rows.some(isOwn)), hostCount: hosts.length };
}

function problemOf({ profile }: Page, item: Item, hostCount: number): string {
  const { hasAddresses, embedsCode } = profile.run();
  if (!hasAddresses) return "";
  if (!embedsCode) return LEFT_OUT;
  const crowded =
    hostCount > MOST_HOSTS
      ? `Of the ${hostCount} functions that hold this one, these are the ${MOST_HOSTS} costliest.`
      : "";
  return visible(profile.binaryProblem(item.object)) || crowded;
}

function drawInstruction({ text, host }: ListingRow): VNode {
  if (host !== undefined) {
    return (
      <span class="host">
        <span class="faint">in</span> <FunctionName id={host} />
      </span>
    );
  }
  const [mnemonic = "", ...operands] = text.split(/ +/);
  return (
    <code>
      <span class="token-keyword">{mnemonic.padEnd(7)}</span> {operands.join(" ")}
    </code>
  );
}

function FunctionCode({ item }: { item: Item }): VNode {
  const page = usePage();
  const { profile, figures, state, label, go, adjust } = page;
  const { code, hostCount } = useMemo(
    () => codeOf({ profile, figures }, item),
    [profile, figures, item],
  );
  const listing = useMemo(() => codeListing(code, item.inlined), [code, item]);
  const problem = problemOf(page, item, hostCount);
  const notice = problem !== "" && <Notice>{problem}</Notice>;
  const heading = (
    <>
      <h2>Machine code</h2>
      <Segments
        label="Form"
        value={state.code}
        options={[
          ["listing", "Listing"],
          ["flow", "Control flow"],
        ]}
        onChange={(form) => go({ code: form })}
      />
    </>
  );
  const selectingSpot = ({ file, line, address }: Place): Change => ({
    item: item.id,
    file,
    line,
    address: formatAddress(address),
  });
  if (state.code === "flow" && code.length > 0) {
    return (
      <ControlFlow
        {...{ code, heading, notice }}
        onPick={(spot) => go({ ...selectingSpot(spot), code: "listing" })}
      />
    );
  }

  const isLinked = ({ spot }: ListingRow): boolean =>
    spot?.file === state.file && spot.line === state.line && spot.line > 0;
  // A line can have many copies; the one that matters is the costliest.
  const [hottestLinked] = heaviest(
    state.address === "" ? listing.rows.filter(isLinked) : [],
    1,
    ({ spot }) => magnitude(spot?.cost(page.metric) ?? 0),
  );
  const innermost = ({ frame }: Spot): number => chainOf(profile, frame)[0] ?? item.id;
  const addressOf = ({ kind, place }: ListingRow): string =>
    kind === "code" ? formatAddress(place.address) : "";
  const sourceOf = ({ spot }: ListingRow): string => {
    if (spot === undefined) return "";
    const line =
      spot.line === 0 ? "" : `${visible(baseName(profile.filePath(spot.file)))}:${spot.line}`;
    return innermost(spot) === item.id ? line : `${line} in ${label(innermost(spot))}`;
  };
  const digits = formatAddress(listing.rows.at(-1)?.place.address ?? 0).length;
  return (
    <ListingTable
      title="Machine code"
      {...{ heading, notice }}
      {...{ item, listing }}
      rowClass={(row) =>
        classes(row.kind, isLinked(row) && "linked", row.kind === "code" && !row.spot && "unrun")
      }
      columns={[
        {
          title: "Address",
          width: Math.max(72, 22 + 7.4 * digits),
          numeric: true,
          value: addressOf,
          render: (row) => <code class="faint">{addressOf(row)}</code>,
        },
        ...arrowColumns(listing),
        codeColumn(page, "Instruction", listing, drawInstruction, ({ address }) =>
          formatAddress(address),
        ),
        {
          title: "Source",
          width: [110, 1.6],
          value: sourceOf,
          render: (row) => (
            <span class="faint" title={sourceOf(row)}>
              {sourceOf(row)}
            </span>
          ),
        },
      ]}
      empty={
        profile.run().hasAddresses
          ? "No instruction of this function has cost."
          : "This profile holds no addresses. finegrind record keeps them, as does Callgrind with --dump-instr=yes."
      }
      isSelected={(row) =>
        state.address === "" ? row === hottestLinked : addressOf(row) === state.address
      }
      onPickPlace={(place) => adjust(selectingSpot(place))}
      onOpen={({ spot }) =>
        spot && go({ ...selectingSpot(spot), item: innermost(spot), view: "source", split: "code" })
      }
    />
  );
}

export function CodeView({ item }: { item: Item }): VNode {
  return item.members.length > 0 ? <CycleMembers item={item} /> : <FunctionCode item={item} />;
}
