import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

const BROWSERS = {
  chromium: {
    type: chromium,
    commands: ["chromium"],
    options: { args: ["--disable-gpu", "--disable-quic"] },
  },
  // This channel drives a stock Firefox, through WebDriver BiDi.
  firefox: {
    type: firefox,
    commands: ["firefox-esr", "firefox"],
    options: { channel: "moz-firefox" },
  },
};

/** Starts $CHROMIUM or $FIREFOX, or else that browser from PATH. */
export function launchBrowser(name = "chromium", downloadsPath = undefined) {
  const { type, commands, options } = BROWSERS[name];
  const folders = process.env.PATH.split(delimiter);
  const onPath = commands.flatMap((command) => folders.map((folder) => join(folder, command)));
  const variable = name.toUpperCase();
  const executablePath = process.env[variable] ?? onPath.find(existsSync);
  if (!executablePath)
    throw new Error(`${commands[0]} is not on PATH; install it, or set ${variable}`);
  return type.launch({ executablePath, downloadsPath, ...options });
}
