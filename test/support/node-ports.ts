/** The API server picks none of the ports up to 30085 by itself. */
const OWN_PORTS = { first: 30010, count: 70 };

let used = 0;

/** A node port that no recent test has had. The API server's repair loop can hold a freed one for minutes. */
export function unusedNodePort() {
  return OWN_PORTS.first + (used++ % OWN_PORTS.count);
}
