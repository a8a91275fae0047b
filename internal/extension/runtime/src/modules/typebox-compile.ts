module.exports = require("../lib/typebox").compile;
