/** The colours of pictures. A function has the hue of its object, or of its file in a profile
 * that names no objects; the costliest of those get the most distinct hues. */
import { heaviest, memoized, NONE } from "../data/collections";
import { at, magnitude } from "../data/count";
import type { Grouping, Profile } from "../data/profile";

const HUES = [62, 245, 155, 305, 20, 200, 100, 275, 345, 128, 42, 222];

export interface Palette {
  readonly dark: boolean;
  readonly grouping: Grouping;
  readonly background: string;
  readonly raised: string;
  readonly text: string;
  readonly faint: string;
  readonly line: string;
  readonly neutral: string;
  readonly accent: string;
  /** A background for text in the `text` colour. */
  fill(id: number): string;
  /** A strong colour for small marks. */
  mark(id: number): string;
  groupMark(group: number): string;
  /** From blue for −1, less cost, through grey to red for 1. */
  change(ratio: number): string;
  /** From no colour for 0 to hot for 1. */
  heat(share: number): string;
}

/** Converts from OKLCH, where hues look equally bright, to a form that every SVG reader takes. */
function color(lightness: number, chroma: number, hue: number): string {
  const angle = (hue * Math.PI) / 180;
  const [a, b] = [chroma * Math.cos(angle), chroma * Math.sin(angle)];
  const long = (lightness + 0.3963 * a + 0.2158 * b) ** 3;
  const medium = (lightness - 0.1056 * a - 0.0639 * b) ** 3;
  const short = (lightness - 0.0895 * a - 1.2915 * b) ** 3;
  const channels = [
    4.0767 * long - 3.3077 * medium + 0.231 * short,
    -1.2684 * long + 2.6098 * medium - 0.3413 * short,
    -0.0042 * long - 0.7034 * medium + 1.7076 * short,
  ].map((linear) => Math.round(255 * Math.min(1, Math.max(0, linear)) ** (1 / 2.2)));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

/** A steady number from −1 to 1, so that neighbours of one hue can be told apart. */
function jitter(id: number): number {
  return (Math.imul(id + 1, 0x9e3779b1) >> 16) / 0x8000;
}

export function makePalette(profile: Profile, dark: boolean): Palette {
  const grouping = profile.groupNames("object").length > 1 ? "object" : "file";
  const groups = profile.table(`all/groups.${grouping}`);
  const [ids, self] = [groups.indices("id"), groups.counts("self0")];
  const ranked = heaviest(Array.from(ids).keys(), HUES.length, (row) => magnitude(at(self, row)));
  const hues = new Map(ranked.map((row, rank) => [ids[row], HUES[rank]]));
  const hueOf = (group: number): number => hues.get(group) ?? (group * 137) % 360;
  const groupMark = memoized((group: number) =>
    group === NONE ? "#8b93a1" : color(dark ? 0.72 : 0.7, 0.14, hueOf(group)),
  );
  const neutral = dark ? "#2c313a" : "#e7e9ee";
  const fill = (id: number): string => {
    const group = profile.groupOf(grouping, id);
    if (group === NONE) return neutral;
    const faded = profile.item(id).inlined ? 1 : 0;
    const lightness = (dark ? 0.46 - 0.1 * faded : 0.85 + 0.07 * faded) + 0.025 * jitter(id);
    return color(lightness, 0.088 - 0.04 * faded, hueOf(group) + 11 * jitter(id * 7));
  };
  return {
    dark,
    grouping,
    background: dark ? "#181b21" : "#ffffff",
    raised: dark ? "#1e2229" : "#f7f8fa",
    text: dark ? "#eceef2" : "#1a1d24",
    faint: dark ? "#9aa3b2" : "#626b7a",
    line: dark ? "#5b6473" : "#a9b0bc",
    accent: dark ? "#7fb0ff" : "#1f5fd6",
    neutral,
    groupMark,
    mark: (id) => groupMark(profile.groupOf(grouping, id)),
    fill: memoized(fill),
    change: (ratio) => {
      const strength = Math.min(1, Math.abs(ratio)) ** 0.6;
      const lightness = dark ? 0.32 + 0.16 * strength : 0.93 - 0.13 * strength;
      return color(lightness, 0.115 * strength, ratio > 0 ? 28 : 245);
    },
    heat: (share) => {
      const strength = Math.min(1, share) ** 0.5;
      const lightness = dark ? 0.28 + 0.2 * strength : 0.96 - 0.15 * strength;
      return color(lightness, 0.13 * strength, 85 - 40 * strength);
    },
  };
}
