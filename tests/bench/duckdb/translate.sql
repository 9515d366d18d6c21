-- Reads only the members that are used, once: partitioning writes both routes in one pass.
COPY (
    SELECT
        to_json({
            firstName: name.first, lastName: name.last, gender: gender,
            birthDate: dob.date, nationality: nat, email: email,
            addr: {
                addr1: location.street.number || ' ' || location.street.name,
                postcode: location.postcode, city: location.city,
                state: location.state, country: location.country,
                latitude: location.coordinates.latitude, longitude: location.coordinates.longitude,
                tzOffset: location.timezone.offset, tzDesc: location.timezone.description
            }
        }),
        if(location.country = 'United States', 'us', 'rest') AS route
    FROM read_ndjson(getenv('INPUT'), columns = {
        gender: 'VARCHAR', email: 'VARCHAR', nat: 'VARCHAR',
        name: 'STRUCT(first VARCHAR, last VARCHAR)',
        dob: 'STRUCT(date VARCHAR)',
        location: 'STRUCT(
            street STRUCT(number INTEGER, name VARCHAR),
            city VARCHAR, state VARCHAR, country VARCHAR, postcode JSON,
            coordinates STRUCT(latitude VARCHAR, longitude VARCHAR),
            timezone STRUCT("offset" VARCHAR, description VARCHAR))'
    })
) TO '.' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER e'\x01', PARTITION_BY route);
