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
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        no-pipeline-files-in-operators:
          files: ["**/ops/**", "**/format/**", "**/expr/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/internal
              desc: built-ins use the public SDK alone

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/weirstream/weir]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
