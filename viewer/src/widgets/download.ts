/** The file is named after the title of what it holds. */
export function download(title: string, extension: string, content: Blob | string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = `${title.toLowerCase().replaceAll(" ", "-")}.${extension}`;
  link.click();
  // The browser reads the blob some time after the click.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
