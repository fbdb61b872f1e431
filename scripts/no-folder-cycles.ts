// The import plugins find cycles between files. Two folders can import each other with no such cycle.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Rule } from 'eslint';
import ts from 'typescript';

type Graph = ReadonlyMap<string, ReadonlySet<string>>;

/** The graph serves a whole run, and is read again soon enough for an editor. */
const GRAPH_LIFETIME_MS = 5000;

/** Reports each import that is part of a cycle between the folders under `root`. A subfolder is a folder of its own. */
export function noFolderCycles(root: string): Rule.RuleModule {
  let cached: { graph: Graph; readAt: number } | undefined;
  return {
    meta: { type: 'problem', messages: { cycle: 'Folders import each other: {{cycle}}.' } },
    create: (context) => ({
      Program() {
        const { filename, sourceCode } = context;
        if (!cached || Date.now() - cached.readAt > GRAPH_LIFETIME_MS)
          cached = { graph: readGraph(root), readAt: Date.now() };
        const own = dirname(filename);
        for (const { folder, position } of importsOf(filename, sourceCode.text)) {
          const back = shortestPath(cached.graph, folder, own);
          if (!back) continue;
          const cycle = [own, ...back].map((each) => relative(dirname(root), each)).join(' -> ');
          context.report({ loc: sourceCode.getLocFromIndex(position), messageId: 'cycle', data: { cycle } });
        }
      },
    }),
  };
}

/** Imports from other folders, including types, re-exports and `import()`. */
function importsOf(file: string, text: string): { folder: string; position: number }[] {
  return ts
    .preProcessFile(text)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ folder: dirname(resolve(dirname(file), fileName)), position: pos }))
    .filter(({ folder }) => folder !== dirname(file));
}

function readGraph(root: string): Graph {
  const graph = new Map<string, Set<string>>();
  for (const name of readdirSync(root, { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.ts')) continue;
    const file = join(root, name);
    const imported = graph.get(dirname(file)) ?? new Set();
    for (const { folder } of importsOf(file, readFileSync(file, 'utf8'))) imported.add(folder);
    graph.set(dirname(file), imported);
  }
  return graph;
}

function shortestPath(graph: Graph, from: string, to: string): string[] | undefined {
  // Iterating a Map also visits the entries added meanwhile, which makes this a breadth-first search.
  const paths = new Map([[from, [from]]]);
  for (const [folder, path] of paths) {
    for (const next of graph.get(folder) ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return paths.get(to);
}
