"""Programs OVN.

| Modules | Job |
|---|---|
| `resources`, `rows` | What goes in, and the northbound rows that come out |
| `translation`, with `switching`, `security`, `routing` | Pure functions from the one to the other |
| `northbound`, `southbound`, on `ovsdb` | A worker's connections and cached copies. They need `ovsdbapp` |
"""
