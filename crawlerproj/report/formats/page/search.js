// Searching: every word must occur, whatever its case and whether or not it is percent-encoded.

function decoded(text) {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}

const plain = (text) => decoded(text).normalize().toLowerCase();
const wordsOf = (query) => query.split(/\s+/).filter(Boolean).map(plain);

/** Return the words that a row lacks. What is searched is worked out once, and kept on the row. */
function lacking(words, row, textsOf) {
  if (!words.length) return words;
  if (row.searched === undefined) {
    const text = textsOf(row).join("\n");
    row.searched = text.includes("%") ? `${plain(text)}\n${text.toLowerCase()}` : plain(text);
  }
  return words.filter((word) => !row.searched.includes(word));
}

const matches = (words, row, textsOf) => !lacking(words, row, textsOf).length;
