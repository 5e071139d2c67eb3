// What the theme leaves undone.

// On a phone the contents are a drawer. A link to this same page would leave it open.
document.addEventListener("click", (event) => {
  const link = event.target.closest("dialog a[href]");
  link?.closest("dialog").close();
});

document.addEventListener("DOMContentLoaded", () => {
  // Sphinx takes a search result's excerpt from the whole page, menus included.
  if (typeof Search !== "undefined") {
    const textOf = Search.htmlToText;
    Search.htmlToText = (html, anchor) => {
      const page = new DOMParser().parseFromString(html, "text/html");
      const article = page.querySelector("article.bd-article");
      for (const label of article.querySelectorAll("summary")) label.remove();
      return textOf(`<div role="main">${article.innerHTML}</div>`, anchor);
    };
  }
});
