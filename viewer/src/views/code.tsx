/** The selection's machine code, as a listing or as a control-flow graph. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest } from "../data/collections";
import { magnitude } from "../data/count";
import { hostsOf, instructionsOf, type Place } from "../data/listing";
import { baseName, type Item } from "../data/profile";
import { joinCode, type CodeRow } from "../layout/blocks";
import { codeListing, type ListingRow } from "../layout/listing-rows";
import { formatAddress, visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import type { Change } from "../state/state";
import { Notice, Segments } from "../widgets/controls";
import { classes } from "../widgets/hooks";
import { ControlFlow } from "./control-flow";
import { CycleMembers } from "./cycle";
import { arrowColumns, codeColumn, LEFT_OUT, ListingTable } from "./listing";

/** An inlined function can have thousands of copies; these are the costliest hosts that are shown. */
const MOST_HOSTS = 20;

/** All of a real function's code; or the instructions written in an inlined one, wherever they are. */
function codeOf({ profile, figures }: Pick<Page, "profile" | "figures">, item: Item): CodeRow[] {
  const read = (id: number): CodeRow[] =>
    joinCode(instructionsOf(figures, id), profile.instructions(id));
  if (!item.inlined) return read(item.id);
  const sizes = figures.table("functions");
  const sizeOf = (id: number): number =>
    magnitude(sizes.counts("inclusive0")[sizes.rowsWhere("id", id)[0] ?? 0] ?? 0);
  const hosts = heaviest(hostsOf(figures, item.id), MOST_HOSTS, sizeOf);
  return hosts.flatMap(read).filter(({ spot }) => spot?.innermost === item.id);
}

function drawInstruction({ text }: ListingRow): VNode {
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
  const code = useMemo(() => codeOf({ profile, figures }, item), [profile, figures, item]);
  const listing = useMemo(() => codeListing(code), [code]);
  const { hasAddresses, embedsCode } = profile.run();
  const problem = !hasAddresses
    ? ""
    : embedsCode
      ? visible(profile.binaryProblem(item.object))
      : LEFT_OUT;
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
  const addressOf = ({ kind, place }: ListingRow): string =>
    kind === "code" ? formatAddress(place.address) : "";
  const sourceOf = ({ spot }: ListingRow): string => {
    if (spot === undefined) return "";
    const line =
      spot.line === 0 ? "" : `${visible(baseName(profile.filePath(spot.file)))}:${spot.line}`;
    return spot.innermost === item.id ? line : `${line} in ${label(spot.innermost)}`;
  };
  const digits = formatAddress(code.at(-1)?.address ?? 0).length;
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
        codeColumn(page, "Instruction", drawInstruction, ({ address }) => formatAddress(address)),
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
        hasAddresses
          ? "No instruction of this function has cost."
          : "This profile holds no addresses. finegrind record keeps them, as does Callgrind with --dump-instr=yes."
      }
      isSelected={(row) =>
        state.address === "" ? isLinked(row) : addressOf(row) === state.address
      }
      onPickPlace={(place) => adjust(selectingSpot(place))}
      onOpen={({ spot }) =>
        spot && go({ ...selectingSpot(spot), item: spot.innermost, view: "source", split: "code" })
      }
    />
  );
}

export function CodeView({ item }: { item: Item }): VNode {
  return item.members.length > 0 ? <CycleMembers item={item} /> : <FunctionCode item={item} />;
}
