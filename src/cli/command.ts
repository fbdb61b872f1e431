export interface Command {
  readonly help: string;
  /** Resolves to the exit code. */
  run(args: string[]): Promise<number>;
}
