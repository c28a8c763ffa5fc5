/** The small pieces that views are assembled from. */
import type { ComponentChildren, VNode } from "preact";
import type { Doubt } from "../layout/caption";
import { classes } from "./hooks";

const ICONS = {
  back: "M10 3 5 8l5 5",
  forward: "m6 3 5 5-5 5",
  up: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  search: "M11 7a4 4 0 1 1-8 0 4 4 0 0 1 8 0Zm-1 3 3.5 3.5",
  download: "M8 2.5v8m-3-3 3 3 3-3M3 13.5h10",
  split: "M2.5 2.5h11v11h-11zM2.5 8h11",
  settings: "M2 5h7m3 0h2M2 11h2m3 0h7M10.5 3v4M5.5 9v4",
  close: "m4 4 8 8m0-8-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
  warning: "M8 2 1.5 13.5h13ZM8 6.5v3m0 2v.1",
};

export function Icon({ name }: { name: keyof typeof ICONS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function Button(props: {
  icon?: keyof typeof ICONS;
  title?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: () => void;
  children?: ComponentChildren;
}): VNode {
  const { icon, title, pressed, disabled, onClick, children } = props;
  const label = children === undefined ? title : undefined;
  return (
    <button
      type="button"
      aria-label={label}
      aria-pressed={pressed}
      {...{ title, disabled, onClick }}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, string])[];
  onChange: (value: Value) => void;
}

export function Segments<Value extends string>({
  label,
  value,
  options,
  onChange,
}: ChoiceProps<Value>): VNode {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <Button key={text} pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </Button>
      ))}
    </div>
  );
}

export function Select<Value extends string | number>({
  label,
  value,
  options,
  onChange,
}: ChoiceProps<Value>): VNode {
  const choose = (select: HTMLSelectElement): void => {
    const option = options[select.selectedIndex];
    if (option !== undefined) onChange(option[0]);
  };
  const chosen = options.findIndex(([option]) => option === value);
  return (
    <label class="select">
      <span>{label}</span>
      <select aria-label={label} value={chosen} onChange={(event) => choose(event.currentTarget)}>
        {options.map(([, text], index) => (
          <option key={index} value={index}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Panel(props: {
  title: string;
  /** Shown in place of the title, which still names the panel for screen readers. */
  heading?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string | undefined;
  children: ComponentChildren;
}): VNode {
  return (
    <section class={classes("panel", props.class)} aria-label={props.title}>
      <header>
        {props.heading ?? <h2>{props.title}</h2>}
        <div class="actions">{props.actions}</div>
      </header>
      {props.children}
    </section>
  );
}

export function Notice({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="notice" role="note">
      <Icon name="warning" />
      <span>{children}</span>
    </p>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <p>{children}</p>
    </div>
  );
}

/** Says whether figures along call paths were recorded or guessed. */
export function Exactness({ doubt }: { doubt: Doubt | undefined }): VNode {
  return (
    <span
      class={classes("badge", doubt ? "caution" : "good")}
      title={doubt?.text ?? "Drawn from the call stacks in the profile"}
    >
      {doubt?.label ?? "recorded stacks"}
    </span>
  );
}
