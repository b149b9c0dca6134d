import { connect, showConnected } from "/connection.js";
import RFB from "/novnc/core/rfb.js";

connect((socket) => {
  const screen = new RFB(document.getElementById("console"), socket);
  screen.scaleViewport = true;
  screen.background = "#000";
  screen.addEventListener("connect", () => {
    showConnected();
    screen.focus();
  });
  document.getElementById("reset").onclick = () => {
    screen.sendCtrlAltDel();
    screen.focus();
  };
});
