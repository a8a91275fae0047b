module.exports = require("../lib/typebox").value;
