-- Makes NAME.pem and NAME.key in a workspace: a certificate for 127.0.0.1 that signs itself.
return function(space, name)
  space:shell(("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test "
    .. "-addext subjectAltName=IP:127.0.0.1 -out %s.pem -keyout %s.key"):format(name, name))
  return space:path(name .. ".pem"), space:path(name .. ".key")
end
