/** The real agents and clients that these tests drive. They look for outside hosts, so they run only without a network. */
import { networkInterfaces } from "node:os"

/** Gives the `node_modules` folder that holds them. */
export const peers = () => {
  const folder = process.env.KEELSON_PEERS
  if (!folder) throw new Error("KEELSON_PEERS is not set. Run these tests with `npm run test:e2e`.")
  if (Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal))) {
    throw new Error("These tests need loopback to be the only network. Run them with `npm run test:e2e`.")
  }
  return folder
}
