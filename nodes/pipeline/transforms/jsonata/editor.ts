export { sourceRows as rows } from "../../../editor/map-rows.js";
