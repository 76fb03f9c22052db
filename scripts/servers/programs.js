// Finds the servers that the tests need, and installs those that the machine lacks.
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root, run } from '../shell.js';

const condaPrefix = (name) => fileURLToPath(new URL(`.cache/${name}`, root));
export const isRoot = process.getuid?.() === 0;

function find(program, more = []) {
  const debian = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql').toSorted((a, b) => b - a) : [];
  const folders = [
    ...debian.map((version) => `/usr/lib/postgresql/${version}/bin`),
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
    ...more,
  ];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

function install({ title, debian, conda }) {
  const apt = debian && find('apt-get');
  const mamba = conda && (find('micromamba') ?? find('mamba') ?? find('conda'));
  if (apt && (isRoot || !mamba)) {
    console.error(`${title} is missing. Installing Debian's ${debian.join(' and ')}${isRoot ? '' : ' with sudo'}.`);
    // RUNLEVEL keeps the package from starting a server of its own.
    const command = [...(isRoot ? [] : ['sudo']), 'env', 'DEBIAN_FRONTEND=noninteractive', 'RUNLEVEL=1', apt];
    for (const args of [['update'], ['install', '-y', '--no-install-recommends', ...debian]]) {
      run(command[0], [...command.slice(1), '-qq', ...args]);
    }
  } else if (mamba) {
    console.error(`${title} is missing. Installing conda-forge's ${conda} into .cache/.`);
    run(mamba, ['create', '-y', '-p', condaPrefix(conda), '--override-channels', '-c', 'conda-forge', conda]);
  } else {
    const installers = conda ? `${debian ? 'apt-get, ' : ''}micromamba or conda` : 'apt-get';
    throw new Error(`${title} is missing, and there is no ${installers}. Install it on the PATH.`);
  }
}

/** Gives the path of each of the server's programs. */
export function requirePrograms(server, programs) {
  const locate = () => programs.map((program) => find(program, [join(condaPrefix(server.conda), 'bin')]));
  if (locate().includes(undefined)) install(server);
  const paths = locate();
  if (paths.includes(undefined)) throw new Error(`${server.title} lacks ${programs[paths.indexOf(undefined)]}`);
  return paths;
}
