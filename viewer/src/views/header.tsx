/** The bars above the views. */
import type { VNode } from "preact";
import type { Metric } from "../data/metric";
import { visible } from "../layout/text";
import { describeMetric, describeShownParts } from "../layout/caption";
import { usePage } from "../state/page";
import { Button, Icon, Segments, Select } from "../widgets/controls";
import { moveAlongCalls, SHORTCUTS, toggleSplit } from "./keys";
import { ProcessSelect } from "./processes";
import { availableViews, VIEW_ENTRIES } from "./registry";

function Settings(): VNode {
  const { state, profile, go } = usePage();
  const { hasCalls, hasStacks } = profile.run();
  return (
    <details class="settings">
      <summary title="Settings and keys" aria-label="Settings and keys">
        <Icon name="settings" />
      </summary>
      <div class="menu">
        <Segments
          label="Theme"
          value={state.theme}
          options={[
            ["system", "System"],
            ["light", "Light"],
            ["dark", "Dark"],
          ]}
          onChange={(theme) => go({ theme })}
        />
        <label>
          <input
            type="checkbox"
            checked={state.short}
            onChange={() => go({ short: !state.short })}
          />
          Shorten long names
        </label>
        {hasCalls && !hasStacks && (
          <label title="Without it, recursion is counted again and again, and inclusive cost can pass 100%">
            <input
              type="checkbox"
              checked={state.cycles}
              onChange={() => go({ cycles: !state.cycles })}
            />
            Detect cycles
          </label>
        )}
        <dl>
          <dt>
            <kbd>1</kbd>–<kbd>0</kbd>
          </dt>
          <dd>Choose a view</dd>
          <dt>
            <kbd>↑</kbd> <kbd>↓</kbd>
          </dt>
          <dd>Move in a table or picture</dd>
          {SHORTCUTS.map(({ key, purpose }) => (
            <>
              <dt>
                <kbd>{key}</kbd>
              </dt>
              <dd>{purpose}</dd>
            </>
          ))}
        </dl>
      </div>
    </details>
  );
}

export function TopBar(): VNode {
  const { profile, state, parts, metrics, metric, second, go, href } = usePage();
  const option = (one: Metric): [string, string] => [one.name, visible(describeMetric(one))];
  const shownParts = describeShownParts(profile, parts);
  return (
    <header class="top-bar">
      <span class="brand">
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <rect x="1" y="2" width="14" height="3.4" rx="1" fill="#d9480f" />
          <rect x="1" y="6.3" width="9.5" height="3.4" rx="1" fill="#f08c00" />
          <rect x="1" y="10.6" width="5" height="3.4" rx="1" fill="#fab005" />
        </svg>
        finegrind
      </span>
      <h1 title={visible(profile.run().command.slice(0, 1000))}>
        {visible(profile.title().slice(0, 300))}
      </h1>
      {shownParts !== "" && (
        <a class="badge caution" href={href({ view: "run" })} title={visible(shownParts)}>
          {visible(shownParts)}
        </a>
      )}
      <ProcessSelect />
      <Select
        label="Event"
        value={metric.name}
        options={metrics.map(option)}
        onChange={(event) => go({ event })}
      />
      {metrics.length > 1 && (
        <Select
          label="Second"
          value={second?.name ?? ""}
          options={[
            ["", "None"],
            ...metrics
              .filter((one) => one !== metric)
              .map(({ name }) => [name, visible(name)] as const),
          ]}
          onChange={(name) => go({ second: name })}
        />
      )}
      <Select
        label="Show"
        value={state.unit}
        options={[
          ["both", "Count and %"],
          ["count", "Count"],
          ["percent", "% of total"],
          ["relative", "% of parent"],
        ]}
        onChange={(unit) => go({ unit })}
      />
      <Settings />
    </header>
  );
}

export function Tabs(): VNode {
  const page = usePage();
  const { state, href, go } = page;
  const views = availableViews(page);
  return (
    <nav class="tabs" aria-label="Views">
      {views.map((view) => (
        <a
          key={view}
          href={href({ view })}
          title={`Key: ${VIEW_ENTRIES[view].key}`}
          aria-current={view === state.view ? "page" : undefined}
        >
          {VIEW_ENTRIES[view].title}
        </a>
      ))}
      <div class="actions">
        {state.split !== "none" && (
          <Select
            label="Below"
            value={state.split}
            options={views.map((view) => [view, VIEW_ENTRIES[view].title] as const)}
            onChange={(split) => go({ split })}
          />
        )}
        <Button
          icon="split"
          title="Split the view"
          pressed={state.split !== "none"}
          onClick={() => toggleSplit(page)}
        />
        <Button icon="back" title="Back" onClick={() => history.back()} />
        <Button icon="forward" title="Forward" onClick={() => history.forward()} />
        <Button
          icon="up"
          title="Up to the costliest caller"
          onClick={() => moveAlongCalls(page, "callers")}
        />
      </div>
    </nav>
  );
}
