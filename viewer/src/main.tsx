import { render, type VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { Columns } from "./data/columns";
import { Profile } from "./data/profile";
import { App } from "./views/app";

function Guarded({ children }: { children: VNode }): VNode {
  const [error] = useErrorBoundary((caught) => reportError(caught)) as [unknown, unknown];
  if (!(error instanceof Error)) return children;
  return (
    <p class="splash" role="alert">
      This page cannot be shown ({error.message}). If it was damaged on its way here, write it again
      with finegrind view.
    </p>
  );
}

const columns = new Columns((name) => {
  const element = document.getElementById(name);
  return element ? { base64: element.textContent, size: Number(element.dataset.size) } : undefined;
});
let profile: Profile | undefined;
function Loaded(): VNode {
  return <App profile={(profile ??= new Profile(columns))} />;
}

const root = document.getElementById("app") ?? document.body;
root.replaceChildren();
render(
  <Guarded>
    <Loaded />
  </Guarded>,
  root,
);
