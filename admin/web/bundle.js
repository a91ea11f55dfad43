// Bundles each of entries/*.tsx into a page, and writes all the files as a C table.
// Usage: node bundle.js OUTPUT.c
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, extname, relative, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

/** @typedef {{name: string, bytes: Uint8Array}} File */

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  '.css': 'text/css; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** The bundled packages' licences, as a comment that travels with their code. */
function notices() {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const texts = Object.keys(dependencies).map((name) => {
    const file = readdirSync(`node_modules/${name}`).find((each) => each.startsWith('LICENSE'));
    return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
  });
  return `/*\n${texts.join('\n').replaceAll('*/', '* /')}*/`;
}

/**
 * Addresses are relative, so that a proxy may serve the gateway under a path.
 * @param {string} script @param {string | undefined} style @param {string | undefined} icon
 */
const page = (script, style, icon) => `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Postern</title>
<link rel="icon" href="${icon}">
<link rel="stylesheet" href="${style}">
<script type="module" src="${script}"></script>
</head>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`;

/** @param {File[]} files */
function table(files) {
  /** @type {string[]} */
  const arrays = [];
  /** @param {Uint8Array} bytes */
  const span = (bytes) => {
    const name = `bytes_${arrays.length}`;
    arrays.push(`static const unsigned char ${name}[] = {${bytes.join(',')}};\n`);
    return `{(const char *)${name}, sizeof ${name}}`;
  };
  const rows = files.map(({ name, bytes }) => {
    const packed = gzipSync(bytes, { level: 9 });
    const gzipped = packed.length < bytes.length * 0.9 ? span(packed) : '{0}';
    return `{"${name}", "${CONTENT_TYPES[extname(name)]}", ${span(bytes)}, ${gzipped}},\n`;
  });
  return `#include "admin/pages.h"\n${arrays.join('')}
const struct page_file page_files[] = {\n${rows.join('')}{0}};\n`;
}

const { outputFiles, metafile } = await build({
  entryPoints: ['entries/*.tsx', 'styles/icon.svg'],
  outdir: 'assets',
  entryNames: '[name]-[hash]',
  loader: { '.svg': 'copy', '.woff2': 'file' },
  footer: { js: notices() },
  format: 'esm',
  mainFields: ['module', 'main'],
  target: 'es2022',
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
});

const files = outputFiles.map(({ path, contents }) => ({
  name: relative('.', path),
  bytes: contents,
}));
const icon = files.find(({ name }) => name.startsWith('assets/icon-'))?.name;
for (const [script, { entryPoint, cssBundle }] of Object.entries(metafile.outputs)) {
  if (!entryPoint?.endsWith('.tsx')) continue;
  const bytes = Buffer.from(page(script, cssBundle, icon));
  files.push({ name: `${basename(entryPoint, '.tsx')}.html`, bytes });
}

const output = process.argv[2];
const paths = [output, ...Object.keys(metafile.inputs)].map((path) =>
  resolve(path).replaceAll(' ', '\\ '),
);
writeFileSync(output, table(files));
writeFileSync(`${output}.d`, `${paths[0]}: ${paths.slice(1).join(' ')}\n`);
