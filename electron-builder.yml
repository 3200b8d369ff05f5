appId: app.pleat.desktop
artifactName: ${productName}-${version}-${os}-${arch}.${ext}
icon: resources/icon.png
directories:
  output: dist
files:
  - out
  - resources/icon.png
  - resources/sample-session.jsonl
  - LICENSE
  # SQLite's sources, and its builds for other processors.
  - "!node_modules/better-sqlite3/{deps,src,prebuilds}/**"
  - node_modules/better-sqlite3/prebuilds/${platform}-${arch}.node
# The system cannot load a library or start a program from inside an archive.
asarUnpack:
  - "**/*.node"
  - node_modules/@vscode/ripgrep-*/bin/**
  - resources/**
# Both native modules use Node-API, so their published builds serve Electron too.
npmRebuild: false
publish: null

electronFuses:
  runAsNode: false
  enableNodeOptionsEnvironmentVariable: false
  enableNodeCliInspectArguments: false
  enableEmbeddedAsarIntegrityValidation: true
  onlyLoadAppFromAsar: true
  grantFileProtocolExtraPrivileges: false
  # Flipping a fuse breaks the signature without which Apple silicon runs nothing.
  resetAdHocDarwinSignature: true

mac:
  category: public.app-category.developer-tools
  minimumSystemVersion: "13.0"
  target: dmg
win:
  target: nsis
linux:
  category: Development
  # The name `pleat` belongs to the command.
  executableName: pleat-desktop
  maintainer: The Pleat authors
  # The deb's install script loads an AppArmor profile, which Chromium's sandbox needs on Ubuntu 24.04.
  target: [deb, AppImage, tar.gz]
deb:
  # This replaces electron-builder's list, which lacks the first four.
  depends:
    - libc6 (>= 2.34)
    - libstdc++6 (>= 11)
    - libasound2t64 | libasound2
    - libgbm1
    - libatspi2.0-0
    - libgtk-3-0
    - libnotify4
    - libnss3
    - libsecret-1-0
    - libuuid1
    - libxss1
    - libxtst6
    - xdg-utils
# electron-builder builds no deb without a homepage. The release workflow replaces this with the repository's URL.
extraMetadata:
  homepage: https://pleat.invalid
toolsets:
  # The default runtime needs libfuse2, and its desktop entry always passes --no-sandbox.
  appimage: 1.0.3
