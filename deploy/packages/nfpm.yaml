# The .deb and the .rpm. scripts/dist runs nfpm in a folder that it has filled.
name: dowse
version: ${PACKAGE_VERSION}
version_schema: none
release: 1
arch: ${GOARCH}
section: devel
license: MIT AND BSD-2-Clause AND BSD-3-Clause AND Apache-2.0
maintainer: The dowse authors
description: |-
  DTrace for Linux, as one static binary
  dowse compiles D scripts to BPF itself, so it needs no LLVM, kernel headers
  or module. It also records, draws and compares profiles.
suggests: [cpp]
scripts:
  postinstall: packaging/postinstall
  postremove: packaging/postremove
deb:
  compression: xz
rpm:
  compression: xz
  buildhost: localhost
  summary: DTrace for Linux, as one static binary
contents:
  - {src: bin/dowse, dst: /usr/bin/dowse}
  - {src: share/man/man1/dowse.1.gz, dst: /usr/share/man/man1/dowse.1.gz}
  - {src: share/doc/dowse, dst: /usr/share/doc/dowse, type: tree}
  - {src: packaging/copyright, dst: /usr/share/doc/dowse/copyright, packager: deb}
  - {src: share/bash-completion/completions/dowse, dst: /usr/share/bash-completion/completions/dowse}
  - {src: share/fish/vendor_completions.d/dowse.fish, dst: /usr/share/fish/vendor_completions.d/dowse.fish}
  - {src: share/zsh/site-functions/_dowse, dst: /usr/share/zsh/vendor-completions/_dowse, packager: deb}
  - {src: share/zsh/site-functions/_dowse, dst: /usr/share/zsh/site-functions/_dowse, packager: rpm}
  - {src: packaging/dowse.service, dst: /usr/lib/systemd/system/dowse.service}
