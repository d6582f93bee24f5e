// Rows are hidden before the first is parsed, so a long list is never laid out whole.
document.documentElement.classList.add("scripted");

addEventListener("DOMContentLoaded", () => {
  const STEP = 100;
  const form = document.querySelector("form");
  const more = document.getElementById("more");
  const selects = [...form.querySelectorAll("select")];
  const rows = [...document.querySelectorAll(".rows li")].map((element) => ({
    element,
    facets: JSON.parse(element.dataset.facets),
    text: element.firstChild.textContent.toLowerCase(),
  }));
  let shown = rows.filter((row) => row.element.className); // A screenful, shown while loading.

  function show(limit) {
    const terms = form.elements.q.value.toLowerCase().split(/\s+/);
    const chosen = selects.map((select) => select.value);
    const matches = rows.filter(
      (row) =>
        chosen.every((value, place) => !value || row.facets[place].includes(value)) &&
        terms.every((term) => row.text.includes(term)),
    );
    for (const row of shown) row.element.classList.remove("shown");
    shown = matches.slice(0, limit);
    for (const row of shown) row.element.classList.add("shown");
    more.hidden = shown.length === matches.length;
    const part = matches.length === rows.length ? "" : `${matches.length.toLocaleString("en")} of `;
    document.getElementById("count").textContent =
      `${part}${rows.length.toLocaleString("en")} report${rows.length === 1 ? "" : "s"}`;
  }

  // The filters live in the address, so a view can be shared, and survives the back button.
  function restore() {
    const saved = new URLSearchParams(location.hash.slice(1));
    for (const field of form.elements) field.value = saved.get(field.name) ?? "";
    for (const select of selects) if (select.selectedIndex < 0) select.value = "";
    show(STEP);
  }

  form.addEventListener("input", () => {
    const filled = [...new FormData(form)].filter(([, value]) => value);
    show(STEP);
    history.replaceState(null, "", `#${new URLSearchParams(filled)}`);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => show(shown.length + STEP));
  addEventListener("hashchange", restore);
  restore();
});
