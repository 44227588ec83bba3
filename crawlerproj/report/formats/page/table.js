// Tables. A column has a `title` and a `key`, and may have `value(row)`, `cell(row)` and `isNumber`.

const COLLATOR = new Intl.Collator("en", { numeric: true });

const valueIn = (column, row) => (column.value ? column.value(row) : row[column.key]);
const classOf = ({ key, isNumber }) => `${key}-column ${isNumber ? "number" : ""}`;
const textColumn = (key, title, more) => ({ key, title, ...more });
const numberColumn = (key, title, more) => ({ key, title, isNumber: true, ...more });

/** `sort` is a column's key, after a minus for the greatest first. Empty cells come last either way. */
function sorted(rows, columns, sort) {
  const column = columns.find(({ key }) => key === sort.replace("-", ""));
  if (!column) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const compare = column.isNumber ? (a, b) => a - b : COLLATOR.compare;
  const isEmpty = (value) => (value ?? "") === "";
  return rows
    .map((row) => [valueIn(column, row), row])
    .sort(([a], [b]) => isEmpty(a) - isEmpty(b) || sign * compare(a, b))
    .map(([, row]) => row);
}

function headCell(column, sort) {
  const { key, title, isNumber } = column;
  const cell = element("th", classOf(column));
  if (sort === undefined) return Object.assign(cell, { textContent: title });
  const [first, second] = isNumber ? [`-${key}`, key] : [key, `-${key}`];
  const sortBy = button("", () => changeView({ sort: sort === first ? second : first }), title);
  cell.append(Object.assign(sortBy, { id: `sort-${key}` }));
  if (sort === first || sort === second) cell.ariaSort = sort === key ? "ascending" : "descending";
  return cell;
}

function bodyCell(column, row) {
  const value = valueIn(column, row);
  const content = column.cell ? column.cell(row) : column.isNumber && value !== null ? number(value) : value;
  const cell = element("td", classOf(column), ...[content || null].flat());
  // A narrow window shows each row as a block, whose cells then need their titles.
  cell.dataset.title = column.title;
  return cell;
}

/** With a `sort`, even an empty one, the reader can sort the table. */
function drawTable(holder, columns, rows, sort) {
  const head = element("thead", "", element("tr", "", ...columns.map((column) => headCell(column, sort))));
  const body = element("tbody");
  const drawRow = (row) => element("tr", "", ...columns.map((column) => bodyCell(column, row)));
  holder.append(element("table", sort === undefined ? "" : "sortable", head, body));
  inBatches(sorted(rows, columns, sort ?? ""), drawRow, body, holder);
}
