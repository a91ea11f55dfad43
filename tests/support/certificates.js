import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchFolder } from './cleanup.js';

async function makeCertificate(folder, name, extra) {
  const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.pem`)];
  await promisify(execFile)('openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
    ...['-subj', `/CN=${name}`, '-keyout', key, '-out', cert, ...extra],
  ]);
  return { key, cert };
}

/** A private authority: its `file`, and `issue('DNS:a.test')`, which gives a receiver's `tls`. */
export async function makeAuthority(t) {
  const folder = scratchFolder(t);
  const authority = await makeCertificate(folder, 'authority', []);
  const issue = async (alternativeName) => {
    const { key, cert } = await makeCertificate(folder, 'server', [
      ...['-CA', authority.cert, '-CAkey', authority.key],
      ...['-addext', `subjectAltName=${alternativeName}`],
      ...['-addext', 'basicConstraints=CA:FALSE'],
    ]);
    return { key: readFileSync(key), cert: readFileSync(cert) };
  };
  return { file: authority.cert, issue };
}
