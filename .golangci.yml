version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, lll, misspell, unconvert]
  settings:
    errorlint:
      comparison: false # io.EOF ends a stream, and is never wrapped
    lll:
      line-length: 120
    misspell:
      locale: ""
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
