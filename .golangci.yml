version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [errorlint, forbidigo, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    forbidigo:
      forbid:
        - pattern: ^os\.(Create|OpenFile|WriteFile)$
          msg: a file that the user names is written through untrusted or atomicfile
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(cli|consume)/
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable: [gofmt]
