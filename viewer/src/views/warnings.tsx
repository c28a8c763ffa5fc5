/** What may be wrong with the profile, and the cure. */
import type { VNode } from "preact";
import { visible } from "../layout/text";
import { usePage } from "../state/page";
import { Notice } from "../widgets/controls";

export function Warnings(): VNode | null {
  const warnings = usePage().profile.records("warnings", "text", "about");
  if (warnings.length === 0) return null;
  return (
    <div class="warnings">
      {warnings.map(({ text, about }) => (
        <Notice key={about + text}>
          {visible(about === "" ? text : `${about}: ${text}`)
            .split(/`([^`]+)`/)
            .map((piece, index) => (index % 2 === 0 ? piece : <code>{piece}</code>))}
        </Notice>
      ))}
    </div>
  );
}
