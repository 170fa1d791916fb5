# pre-commit sets unstaged changes aside, so the files that it names hold what the index holds.
- id: shim
  name: shim
  description: Stops a commit that holds a credential. Builds shim with cargo.
  entry: shim scan --
  language: rust
  types: [text]
  require_serial: true
- id: shim-system
  name: shim
  description: Stops a commit that holds a credential. Uses the shim on PATH.
  entry: shim scan --
  language: system
  types: [text]
  require_serial: true
