- id: linkcheck
  name: Check the links of Markdown files
  description: Checks links to the repository's own files and headings, and asks no other host.
  entry: crawlerproj linkcheck --no-external
  language: python
  types: [markdown]
  require_serial: true
