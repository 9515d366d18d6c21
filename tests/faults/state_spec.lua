local suite = require "tests.twins.suite"

suite(require "tests.twins.pipelines.streams")
