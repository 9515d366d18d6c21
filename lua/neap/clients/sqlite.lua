return require "neap.clients.sql"
