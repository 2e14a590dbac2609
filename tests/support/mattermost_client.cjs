// Mattermost's own client as a bot on the fake: mattermost_client.cjs URL TOKEN
const { Client4, WebSocketClient } = require("@mattermost/client");

const [url, token] = process.argv.slice(2);
const api = new Client4();
api.setUrl(url);
api.setToken(token);
const socket = new WebSocketClient({
  minWebSocketRetryTime: 300,
  reconnectJitterRange: 0,
  newWebSocketFn: (address) => new WebSocket(address, { headers: { Authorization: `Bearer ${token}` } }),
});
socket.addMissedMessageListener(() => process.exit(2));
socket.addMessageListener(async ({ event, data }) => {
  const post = event === "posted" && JSON.parse(data.post);
  if (!post || post.user_id === (await api.getMe()).id) return;
  const channel_id = (await api.getAllTeamsChannels()).find((each) => each.last_post_at === post.create_at).id;
  const { posts } = await api.getPostsSince(channel_id, post.create_at - 1);
  const { username } = await api.getUser(post.user_id);
  const form = new FormData();
  form.append("channel_id", channel_id);
  form.append("files", new Blob(["sdk"]), "sdk.txt");
  const file_ids = (await api.uploadFile(form)).file_infos.map((each) => each.id);
  const reply = { channel_id, root_id: post.id, message: "draft" };
  await api.deletePost((await api.createPost(reply)).id);
  const { id } = await api.createPost({ ...reply, file_ids, pending_post_id: "once" });
  await api.patchPost({ id, message: `${username} said ${posts[post.id].message}` });
  process.exit(0);
});
socket.initialize(api.getWebSocketUrl().replace("http", "ws"), token);
