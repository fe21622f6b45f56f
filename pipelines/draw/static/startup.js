/** Loads the page's modules, and reports a failure. It is a classic script, which also runs from a file: URL. */
{
  const showStartupError = (message) => {
    document.getElementById("task-prompt").textContent = "Not loaded";
    document.getElementById("error").textContent = message;
  };
  if (location.protocol === "file:") {
    showStartupError(
      "This page cannot run when it is opened as a file. Upload its directory to a web host, or run " +
        "“python -m http.server -b 127.0.0.1” in that directory and open http://127.0.0.1:8000/.",
    );
  } else {
    import("./draw.js").catch((error) => {
      console.error(error);
      showStartupError("Part of this page did not load. Reload it, or try a newer browser.");
    });
  }
}
