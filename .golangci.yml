version: "2"

linters:
  default: standard # with go vet
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errorlint:
      asserts: false # a joined error is taken apart one level at a time
    misspell:
      locale: ""
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        tuple:
          files: ["**/tuple/**", "**/setting/**", "**/internal/backtrack/**", "**/internal/calendar/**", "**/internal/facts/**", "**/internal/grid/**", "**/internal/jsontext/**", "**/internal/memory/**", "**/internal/pgvalue/**", "**/internal/simd/**", "**/internal/swar/**", "**/internal/timepattern/**", "**/internal/terminal/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/internal/calendar
            - github.com/weirstream/weir/internal/jsontext
            - github.com/weirstream/weir/internal/memory
            - github.com/weirstream/weir/internal/simd
            - github.com/weirstream/weir/internal/swar
        state:
          files: ["**/state/**", "**/internal/statestore/**", "**/internal/lsm/**", "!**/statetest/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/storage$
            - github.com/weirstream/weir/internal/grid
            - github.com/weirstream/weir/internal/lsm
            - github.com/weirstream/weir/internal/memory
            - github.com/weirstream/weir/internal/statestore
        operator:
          files: ["**/operator/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/internal/facts
        expr-and-window:
          files: ["**/expr/**", "**/window/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/expr
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/sql/syntax
            - github.com/weirstream/weir/internal/statestore
            - github.com/weirstream/weir/internal/calendar
            - github.com/weirstream/weir/internal/grid
            - github.com/weirstream/weir/internal/jsontext
            - github.com/weirstream/weir/internal/memory
            - github.com/weirstream/weir/internal/backtrack
            - github.com/weirstream/weir/internal/simd
            - github.com/weirstream/weir/internal/swar
            - github.com/weirstream/weir/internal/timepattern
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/calendar
            - github.com/weirstream/weir/internal/format
            - github.com/weirstream/weir/internal/jsontext
            - github.com/weirstream/weir/internal/backtrack
            - github.com/weirstream/weir/internal/simd
            - github.com/weirstream/weir/internal/swar
            - github.com/weirstream/weir/internal/timepattern
        built-ins:
          files: ["**/ops/**", "**/internal/exec/**", "**/internal/sql/**", "**/internal/rejects/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/expr
            - github.com/weirstream/weir/window
            - github.com/weirstream/weir/ops
            - github.com/weirstream/weir/storage
            - github.com/weirstream/weir/connector
            - github.com/weirstream/weir/format
            - github.com/weirstream/weir/internal/calendar
            - github.com/weirstream/weir/internal/exec
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/sql
            - github.com/weirstream/weir/internal/fingerprint
            - github.com/weirstream/weir/internal/prototype
            - github.com/weirstream/weir/internal/format
            - github.com/weirstream/weir/internal/grid
            - github.com/weirstream/weir/internal/memory
            - github.com/weirstream/weir/internal/statestore
            - github.com/weirstream/weir/internal/terminal
        connectors:
          files: ["**/connector/*/**", "!**/connectortest/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/weirstream/weir/internal, desc: "connectors use only the public SDK"}
            - {pkg: github.com/weirstream/weir$, desc: "imports point down the list in docs/architecture.md"}
          allow:
            - github.com/weirstream/weir/internal/pgvalue
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/statestore
            - github.com/weirstream/weir/internal/terminal
        checkpoint-and-storage:
          files: ["**/internal/checkpoint/**", "**/storage/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/storage
            - github.com/weirstream/weir/internal/lsm
            - github.com/weirstream/weir/internal/statestore
        runtime:
          files: ["**/internal/runtime/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/internal/plan
            - github.com/weirstream/weir/internal/checkpoint
            - github.com/weirstream/weir/ops/spill
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/lsm
            - github.com/weirstream/weir/internal/rejects
            - github.com/weirstream/weir/internal/statestore
            - github.com/weirstream/weir/storage
        pipefile:
          files: ["**/internal/pipefile/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/state
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/expr
            - github.com/weirstream/weir/ops$
            - github.com/weirstream/weir/internal/plan
            - github.com/weirstream/weir/internal/prototype
            - github.com/weirstream/weir/internal/sql
        stream:
          files: ["**/stream/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir/internal, desc: "it is a thin layer over the public packages"}]
          allow:
            - github.com/weirstream/weir/internal/exec/gorows
        admin:
          files: ["**/admin/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir, desc: "imports point down the list in docs/architecture.md"}]
          allow:
            - github.com/weirstream/weir$
            - github.com/weirstream/weir/tuple
            - github.com/weirstream/weir/operator
            - github.com/weirstream/weir/admin
            - github.com/weirstream/weir/internal/format
            - github.com/weirstream/weir/internal/webguard
            - github.com/weirstream/weir/expr
            - github.com/weirstream/weir/internal/facts
            - github.com/weirstream/weir/internal/pgvalue
            - github.com/weirstream/weir/internal/query
            - github.com/weirstream/weir/internal/sql/syntax
            - github.com/weirstream/weir/setting
            - github.com/weirstream/weir/ops
            - github.com/weirstream/weir/connector/connectortest
            - github.com/weirstream/weir/internal/exec/file
            - github.com/weirstream/weir/internal/pipe
            - github.com/weirstream/weir/internal/plan
            - github.com/weirstream/weir/internal/runtime
            - github.com/weirstream/weir/internal/testkit
            - github.com/weirstream/weir/internal/yamledit
        flink:
          files: ["**/flink/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/weirstream/weir/connector, desc: "the bridge knows no operator"}]
        below-admin:
          files: ["$all", "!**/admin/**", "!**/bench/**", "!**/cli/**", "!**/cmd/**", "!**/examples/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/weirstream/weir/admin, desc: "embedding the engine links no web code"}
            - {pkg: github.com/weirstream/weir/cli, desc: "imports point down the list in docs/architecture.md"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/weirstream/weir]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
