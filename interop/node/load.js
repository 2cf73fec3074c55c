/** Imports the modules of an early release, by its name in the package.json beside this file. */
export const loaderFor = (release) => (path) => import(`${release}/${path}`);
