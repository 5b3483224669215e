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
      ignore-rules: [doub] # SQLite's own spelling, in its rules for a column's affinity
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
