/** The servers that `.ci/with-object-stores` starts. Each has `endpoint`, `skip`, `environment()` and `createBucket()`. */
import { randomUUID } from 'node:crypto';

const {
  MILLRACE_TEST_S3_ENDPOINT: s3Endpoint,
  MILLRACE_TEST_AZURE_ENDPOINT: azureEndpoint,
  MILLRACE_TEST_STORE_USER: user = 'nobody',
  MILLRACE_TEST_STORE_SECRET: rightSecret = 'unused',
} = process.env;

const skipUnless = (endpoint, name) => !endpoint && `no ${name} server: run under .ci/with-object-stores`;

export const s3 = {
  name: 'S3',
  scheme: 's3',
  endpoint: s3Endpoint,
  skip: skipUnless(s3Endpoint, 'S3'),
  environment: ({ secret = rightSecret, endpoint = s3Endpoint } = {}) => ({
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: user,
    AWS_SECRET_ACCESS_KEY: secret,
    AWS_EC2_METADATA_DISABLED: 'true',
  }),
  async createBucket() {
    Object.assign(process.env, s3.environment());
    const { S3 } = await import('@aws-sdk/client-s3');
    const client = new S3({ forcePathStyle: true });
    const Bucket = randomUUID();
    await client.createBucket({ Bucket });
    client.destroy();
    return Bucket;
  },
};

export const azure = {
  name: 'Azure',
  scheme: 'azblob',
  endpoint: azureEndpoint,
  skip: skipUnless(azureEndpoint, 'Azurite'),
  environment: ({ secret = rightSecret, endpoint = azureEndpoint } = {}) => ({
    AZURE_STORAGE_CONNECTION_STRING: `DefaultEndpointsProtocol=http;AccountName=${user};AccountKey=${secret};BlobEndpoint=${endpoint}`,
  }),
  async createBucket() {
    const { BlobServiceClient } = await import('@azure/storage-blob');
    const name = randomUUID();
    await BlobServiceClient.fromConnectionString(azure.environment().AZURE_STORAGE_CONNECTION_STRING).createContainer(
      name,
    );
    return name;
  },
};
