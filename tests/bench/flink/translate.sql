-- Only the members that are used are declared, so the parser skips the rest.
CREATE TABLE people (
    gender STRING, email STRING, nat STRING,
    name ROW<`first` STRING, `last` STRING>,
    dob ROW<`date` STRING>,
    location ROW<
        street ROW<number INT, name STRING>,
        city STRING, state STRING, country STRING, postcode STRING,
        coordinates ROW<latitude STRING, longitude STRING>,
        timezone ROW<`offset` STRING, description STRING>>
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $INPUT);

-- Partitioning writes both routes in one pass, and leaves `route` out of the events.
CREATE TABLE contacts (
    firstName STRING, lastName STRING, gender STRING, birthDate STRING, nationality STRING, email STRING,
    addr ROW<
        addr1 STRING, postcode STRING, city STRING, state STRING, country STRING,
        latitude STRING, longitude STRING, tzOffset STRING, tzDesc STRING>,
    route STRING
) PARTITIONED BY (route) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '.');

INSERT INTO contacts
SELECT
    p.name.`first`, p.name.`last`, gender, p.dob.`date`, nat, email,
    ROW(
        CAST(p.location.street.number AS STRING) || ' ' || p.location.street.name,
        p.location.postcode, p.location.city, p.location.state, p.location.country,
        p.location.coordinates.latitude, p.location.coordinates.longitude,
        p.location.timezone.`offset`, p.location.timezone.description),
    IF(p.location.country = 'United States', 'us', 'rest')
FROM people AS p;
