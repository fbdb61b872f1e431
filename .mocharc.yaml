require:
  - tsx
  - ./test/support/hooks.ts
reporter: ./test/support/reporter.ts
extension: [ts]
# Generous, as a busy machine is slow. A wait that fails says why well before this.
timeout: 60000
slow: 5000
# With --parallel. Each job runs an API server of its own.
jobs: 2
